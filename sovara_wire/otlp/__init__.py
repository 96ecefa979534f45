"""Reading OTLP. Importing these modules loads protobuf, so do it only when OTLP arrives."""
