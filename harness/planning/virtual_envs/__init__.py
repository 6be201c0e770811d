"""Python environments for estimators that ask for one with `env=`, so that two versions can meet in one run."""
