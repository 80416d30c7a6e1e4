"""Write options.md from the declarations: python docs/write_options.py"""

from pathlib import Path

from gpsserve.training.options import DECLARATIONS, flag_name

PAGE = Path(__file__).with_name("options.md")
INTRODUCTION = """\
<!-- Written by docs/write_options.py from the declarations in gpsserve/training/options.py. -->
# Training options

    gpsserve train DATA --target COLUMN [-o FILE] [options]

Without `-o`, the grove goes in the current folder, named after the data, and replaces no file.
`--encoding` and `--decimal` describe the [data file](data.md#files).

A list is separated by commas, and giving its option again adds to it. A name that holds a comma goes in
double quotes: `--exclude '"city, state",ID'`. Column names match in any letter case.

| In a list of columns | Means |
|---|---|
| `X1..X500` | those two, and all between them in the file |
| `Bsmt*` | all that match, where `*` is any text |
| `@FILE` | the names in that file, one a line, as `show --table inputs` prints them |

A column's own name always means that column. [Conditions](scoring.md) are as in `score`, and all must hold.

In Python the same options are keywords, with underscores for hyphens, and a list may be a Python list:
`gpsserve.train(frame, target="MV", test_fraction=0.2, elasticity=[1, 2])`.
"""


def page() -> str:
    sections = [INTRODUCTION]
    for group in dict.fromkeys(option.group for option in DECLARATIONS.values()):
        lines = [f"## {group}", "", "| Option | Meaning | Default |", "|---|---|---|"]
        for name, option in DECLARATIONS.items():
            if option.group == group:
                usage = f"{flag_name(name)} {option.metavar}".strip().replace("|", "\\|")
                lines.append(f"| `{usage}` | {option.help} | {option.shown_default} |")
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page())
