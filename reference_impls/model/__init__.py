"""The fitted trees that every algorithm produces, with prediction and export."""
