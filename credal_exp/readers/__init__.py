"""From bytes to a table of cells: text files, headers, workbooks, ARFF and Parquet."""
