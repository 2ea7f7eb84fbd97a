from conformance.checks import conformance_test

test_trainSiamese_Summer2020 = conformance_test("trainSiamese_Summer2020")
