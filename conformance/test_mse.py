from conformance.checks import conformance_test

test_mse = conformance_test("mse")
