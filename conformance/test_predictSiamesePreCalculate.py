from conformance.checks import conformance_test

test_predictSiamesePreCalculate = conformance_test("predictSiamesePreCalculate")
