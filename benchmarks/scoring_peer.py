"""The script that a modeller would write: python scoring_peer.py MODEL.pickle DATA.csv SCORES.csv"""

import pickle
import sys
from pathlib import Path

import pandas as pd

model, data, output = sys.argv[1:]
frame = pd.read_csv(data)
response = pickle.loads(Path(model).read_bytes()).predict(frame)
scores = {"CASEID": frame.index + 1, "RESPONSE": response, "y": frame["y"], "RESIDUAL": response - frame["y"]}
pd.DataFrame(scores).to_csv(output, index=False)
