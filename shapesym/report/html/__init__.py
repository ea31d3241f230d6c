"""An analysis as one web page, whose numbers follow the sizes that one types."""
