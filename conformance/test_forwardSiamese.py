from conformance.checks import conformance_test

test_forwardSiamese = conformance_test("forwardSiamese")
