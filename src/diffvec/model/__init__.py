"""MVformer, ResTraj and their weights. Needs only torch and numpy."""
