"""The default model: it turns a corpus's features and votes into the arrays that `estimators` fit."""
