from conformance.checks import conformance_test

test_extractClasses = conformance_test("extractClasses")
