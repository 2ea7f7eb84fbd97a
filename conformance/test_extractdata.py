from conformance.checks import conformance_test

test_extractdata = conformance_test("extractdata")
