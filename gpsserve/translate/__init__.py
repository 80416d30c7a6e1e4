"""A model as SAS, C, Java, PMML or SQL: names, literals and facts for the templates."""
