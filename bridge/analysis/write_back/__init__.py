"""Works out which tags and descriptions bring Denodo in step with the stewards' work."""
