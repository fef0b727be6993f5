"""Weka's ARFF files, dense or sparse."""

import pandas as pd


def read_arff(text: str) -> pd.DataFrame:
    """Return the rows, with nominal attributes as categories."""
    import arff

    content = arff.loads(text)
    kinds = dict(content["attributes"])
    nominal = {name: "category" for name, kind in kinds.items() if isinstance(kind, list)}
    return pd.DataFrame(content["data"], columns=list(kinds)).astype(nominal)
