from conformance.checks import conformance_test

test_spectrogram = conformance_test("spectrogram")
