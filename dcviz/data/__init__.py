"""Tables in and out: column roles, encoding and scaling, bundled data. No training."""
