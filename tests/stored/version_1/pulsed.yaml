name: pulsed
description: Basler ToF ES, pulsed time of flight without colour
technology: time_of_flight
depth_unit: 0.001
rated_range: [0.5, 6.6]
frame_rate: 15
time_of_flight:
  intrinsics: {width: 640, height: 480, fx: 694.48, fy: 692.38, cx: 341.94, cy: 227.47}
  pulsed: {pulse_ns: 88.8, edge: 0.15}
  calibration: 0.97
  emitter:
    wavelength_nm: 850
    position: [0, 0, 0]
    falloff: 4.0
  imager: {sensitivity: 30000, ambient_sensitivity: 1.0, blur_px: 0.6, vignetting: 0.5, speckle: 0.0,
    full_well: 166000, read_noise: 15.0, gain_pattern: 0.01, bits: 16}
  shutter: {min_ms: 0.3, max_ms: 30.0, highlights: 0.2, shadows: 0.035}
  lateral_noise_px: 0
  smoothing: {sharpness: 10000}
  confidence: {min_amplitude: 2048}
  edge_filter:
    nearer: 0
    farther: 0
    either: 0.1
    scale:
    - [1.0, 1.0]
    - [6.6, 5.0]
  cut_off: [0.3, 13.3]
