from conformance.checks import conformance_test

test_hascImage = conformance_test("hascImage")
