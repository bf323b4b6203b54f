"""`veilmine rules FILE --min-support S --min-confidence C --format csv`, with mlxtend."""

import csv
import sys
from pathlib import Path

import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder

path, support, confidence = sys.argv[1:]
baskets = list(csv.reader(Path(path).read_text().splitlines()))
encoder = TransactionEncoder()
matrix = pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_, copy=False)
itemsets = fpgrowth(matrix, float(support), use_colnames=True)
rules = association_rules(itemsets, len(baskets), min_threshold=float(confidence) - 1e-9)
rules.to_csv(sys.stdout, index=False)
