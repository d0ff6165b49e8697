"""Connected regions: who neighbours whom, agglomeration under a floor, and border moves."""
