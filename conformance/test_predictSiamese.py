from conformance.checks import conformance_test

test_predictSiamese = conformance_test("predictSiamese")
