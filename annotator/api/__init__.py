"""What `import annotator` offers on top of the layers below: reviews, audits and notebooks."""
