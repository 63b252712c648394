# Each number says where it comes from. "Royale" is the module's configuration in pmd's library of
# that name. "Recalled" means from memory and unverified. "Fitted" means set so that a simulated wall
# has the noise that Cai and others published in 2024 for its successor, the flexx2.
name: pico_flexx
description: pmd CamBoard pico flexx, small two-frequency time of flight without colour
technology: time_of_flight

depth_unit: 0.001 # m; recalled
rated_range: [0.1, 4.0] # m; the maker's figure
frame_rate: 5 # a second; of the mode below. The YCB-M paper gives 5 to 45

time_of_flight:
  # The hazard camera of one of NASA's Astrobee robots (github.com/nasa/astrobee).
  intrinsics: {width: 224, height: 171, fx: 215.89, fy: 215.89, cx: 114.13, cy: 86.55}
  # This is the mode for 5 frames a second. For 45, which wraps at 2.49 m, set frequencies_mhz to
  # [60.24] and shutter.max_ms to 0.5.
  continuous_wave:
    frequencies_mhz: [80.32, 60.24] # Royale
    phase_steps: 4 # Royale
    contrast: 0.6 # estimated
    harmonics: [0, 0.07, 0, 0.015] # estimated, for a rounded square wave
  calibration: 0.85 # estimated, to leave a wiggling of a few millimetres
  emitter:
    wavelength_nm: 850 # recalled
    position: [0.017, 0, 0] # m; estimated
    falloff: 1.0 # estimated
  imager:
    sensitivity: 26000 # electrons per ms; fitted at 2 m
    ambient_sensitivity: 4.0 # electrons per ms per lux; estimated
    blur_px: 0.5 # estimated
    vignetting: 0.45 # estimated
    speckle: 0.02 # noise in proportion to the signal, which sets the floor; fitted at 0.5 m
    full_well: 100000 # electrons; estimated
    read_noise: 90.0 # electrons; fitted at 2 m
    gain_pattern: 0.015 # estimated
    bits: 12 # Royale's raw samples, of which it trusts 400 to 3750
  shutter:
    min_ms: 0.008 # recalled
    max_ms: 2.0 # Royale
    highlights: 0.7 # estimated
  lateral_noise_px: 0.3 # fitted on a wall at 75°
  smoothing: {sharpness: 60} # Royale smooths adaptively, by a method that is not published; estimated
  confidence:
    min_amplitude: 10 # where the noise, before smoothing, reaches Royale's limit of 0.07 m
    max_amplitude_mismatch: 0.3 # Royale's multipath test
    max_phase_mismatch: [[0, 0.202]] # Royale's 0.1 m between the two frequencies, in radians
  # Royale's flying-pixel figures, 0.018 at 1 m and 0.14 at 4.5 m, taken as gaps in metres.
  edge_filter: {nearer: 0.018, farther: 0.018, either: 0.018, scale: [[1.0, 1.0], [4.5, 7.78]]}
  cut_off: [0.1, 7.46] # m; the rated nearest distance, and where the two frequencies wrap
