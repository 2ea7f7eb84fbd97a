from conformance.checks import conformance_test

test_hascDescriptor = conformance_test("hascDescriptor")
