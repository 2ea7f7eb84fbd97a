from conformance.checks import conformance_test

test_TestsSiameseDissimilarity_TOOL2021color = conformance_test(
    "TestsSiameseDissimilarity_TOOL2021color"
)
