"""The numerical cores: the dual SVM, ridge regression and LDA."""
