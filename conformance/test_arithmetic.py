from conformance.checks import conformance_test

test_arithmetic = conformance_test("arithmetic")
