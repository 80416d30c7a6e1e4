"""From a table and options to a grove. `train.train_grove` is the way in."""
