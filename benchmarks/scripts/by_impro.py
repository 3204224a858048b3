"""An everyday job through IMPRO's Python interface.

python by_impro.py LINE
"""

import csv
import sys

import impro

line = sys.argv[1]
rows = csv.writer(sys.stdout)
for result in impro.Pipeline.parse(line.removesuffix(" --csv")).run(images=False):
    if result.error:
        raise result.error
    if line.endswith("--csv"):
        rows.writerow(result.row.values())
