# Extracted from test-synthpop.R:31

# 
# Failed to extract test: 
# Failed to find test at line 31.
