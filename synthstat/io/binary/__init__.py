"""The formats that are not text: SPSS, Stata, SAS, R, Excel, OpenDocument, Parquet and Feather."""
