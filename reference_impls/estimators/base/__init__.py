"""What the estimators share: input checks, parameter constraints, saving, and each family's base class."""
