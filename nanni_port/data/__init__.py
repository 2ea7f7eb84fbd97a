"""What the samples are, wherever they came from: labels, value scales, sizes and copies."""
