from conformance.checks import conformance_test

test_rng = conformance_test("rng")
