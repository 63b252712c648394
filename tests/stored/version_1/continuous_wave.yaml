name: continuous_wave
description: Microsoft Kinect for Windows v2, three-frequency time of flight with a colour camera
technology: time_of_flight
intrinsics: {width: 960, height: 540, fx: 537.764, fy: 533.3196, cx: 481.5971, cy: 273.2865}
depth_unit: 0.001
rated_range: [0.5, 4.5]
frame_rate: 30
imager:
  blur_px: 0.45
  vignetting: 0.2
  sensitivity: 12.0
  channel_response: [0.6, 1.0, 0.65]
  full_well: 36000
  read_noise: 9.0
  gain_pattern: 0.003
  dark_pattern: 2.0
  bits: 10
exposure: {target: 0.2, min_ms: 0.05, max_ms: 33.0, max_gain: 8.0}
colour: {gamma: 2.22, toe: 0.099, denoising: 0.6, sharpening: 0.3}
time_of_flight:
  intrinsics: {width: 512, height: 424, fx: 366.95, fy: 364.79, cx: 242.99, cy: 207.7}
  offset: [-0.05205, 0, 0]
  continuous_wave:
    frequencies_mhz: [80, 16, 120]
    phase_steps: 3
    contrast: 0.68
    harmonics: [0.03, 0.08, 0.01, 0.02]
  calibration: 0.7
  emitter:
    wavelength_nm: 860
    position: [-0.04, 0, 0]
    falloff: 1.0
  imager: {sensitivity: 72000, ambient_sensitivity: 2.0, blur_px: 0.5, vignetting: 0.5, speckle: 
      0.0145, full_well: 190000, read_noise: 80.0, gain_pattern: 0.01, bits: 13}
  shutter: {min_ms: 1.0, max_ms: 1.0}
  lateral_noise_px: 0.35
  smoothing: {sharpness: 7.21, max_difference: 2.5}
  confidence:
    min_amplitude: 3
    min_total_amplitude: 10
    max_phase_mismatch:
    - [305, 0.611]
    - [500, 0.47]
    - [872, 0.349]
  edge_filter: {nearer: 0.05, farther: 0.03, either: 0.1, contrast: 0.05}
  cut_off: [0.5, 4.5]
