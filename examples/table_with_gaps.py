"""Fill the gaps in a table, and find its least usual rows. This needs pandas.

python examples/table_with_gaps.py TABLE.csv FILLED.csv [COLUMN TO LEAVE OUT ...]
"""

import sys

import pandas as pd

import crbm

if len(sys.argv) < 3:
    sys.exit(__doc__)
table_path, filled_path, *left_out = sys.argv[1:]
table = pd.read_csv(table_path)

rbm = crbm.RBM(32, random_state=0).fit(table.drop(columns=left_out))
for column, units in rbm.visible_.items():
    print(f"{column}: {units}, {table[column].isna().sum()} gaps")

filled = rbm.impute(table)  # columns that the model does not know pass through
filled.to_csv(filled_path, index=False)

print("\nThe least probable rows:")
print(filled.assign(log_likelihood=rbm.score_samples(filled)).nsmallest(5, "log_likelihood"))
