from conformance.checks import conformance_test

test_evaluateSiamese = conformance_test("evaluateSiamese")
