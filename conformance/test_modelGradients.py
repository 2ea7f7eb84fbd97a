from conformance.checks import conformance_test

test_modelGradients = conformance_test("modelGradients")
