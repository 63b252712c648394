name: structured_light
description: ASUS Xtion Pro Live, structured light with a separate colour camera
technology: structured_light
intrinsics: {width: 640, height: 480, fx: 540.3532, fy: 545.0781, cx: 303.2666, cy: 261.6746}
depth_unit: 0.001
rated_range: [0.8, 3.5]
frame_rate: 30
imager:
  blur_px: 0.6
  vignetting: 0.2
  sensitivity: 5.0
  channel_response: [0.6, 1.0, 0.65]
  full_well: 12000
  read_noise: 12.0
  gain_pattern: 0.005
  dark_pattern: 3.0
  bits: 10
exposure: {target: 0.2, min_ms: 0.05, max_ms: 33.0, max_gain: 8.0}
colour: {gamma: 2.22, toe: 0.099, denoising: 0.3, sharpening: 0.6}
structured_light:
  intrinsics: {width: 640, height: 480, fx: 570.34, fy: 570.34, cx: 314.5, cy: 235.5}
  offset: [-0.027, 0, 0]
  exposure_ms: 30.0
  projector:
    baseline: 0.075
    wavelength_nm: 830
    field_deg: [68, 50]
    lit_share: 0.11
  imager: {sensitivity: 900, ambient_sensitivity: 0.015, blur_px: 0.8, vignetting: 0.3, speckle: 
      0.135, full_well: 10000, read_noise: 8.0, gain_pattern: 0.01, bits: 10}
  correlator:
    cut_off: [0.46, 9.9]
    subpixel_steps: 8
    reference_margin_px: 64
    min_correlation: 0.54
    min_region_px: 80
