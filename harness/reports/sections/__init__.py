"""The parts of a report, each as tables, figures and sentences that any renderer can draw."""
