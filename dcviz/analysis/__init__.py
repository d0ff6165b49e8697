"""What a fit means: held-out evidence, profiles, projections and cell shapes. No drawing."""
