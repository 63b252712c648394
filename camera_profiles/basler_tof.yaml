# Each number says where it comes from. "The driver" is github.com/uos/basler_tof. "Recalled" means
# from memory and unverified. Little is published about this engineering sample, so most is estimated.
name: basler_tof
description: Basler ToF ES, pulsed time of flight without colour
technology: time_of_flight

depth_unit: 0.001 # m; recalled
rated_range: [0.5, 6.6] # m; the maker's figure
frame_rate: 15 # a second; the YCB-M paper

time_of_flight:
  # One unit's calibration, in the driver.
  intrinsics: {width: 640, height: 480, fx: 694.48, fy: 692.38, cx: 341.94, cy: 227.47}
  pulsed:
    pulse_ns: 88.8 # from a recalled span of 13.3 m
    edge: 0.15 # estimated
  calibration: 0.97 # estimated, for a recalled accuracy of 10 mm
  emitter:
    wavelength_nm: 850 # the driver
    position: [0, 0, 0] # m; its LEDs stand on both sides of the lens; recalled
    falloff: 4.0 # estimated
  imager:
    # The charges are those of all the frames that the camera's temporal filter averages.
    sensitivity: 30000 # electrons per ms; estimated, so that the longest exposure reaches past 6.6 m
    ambient_sensitivity: 1.0 # electrons per ms per lux; estimated
    blur_px: 0.6 # estimated
    vignetting: 0.5 # estimated
    speckle: 0.0 # LEDs have none
    full_well: 166000 # electrons; fitted to a recalled repeatability of 8 mm on a white wall
    read_noise: 15.0 # electrons; estimated
    gain_pattern: 0.01 # estimated
    bits: 16 # the driver
  shutter:
    min_ms: 0.3 # the driver
    max_ms: 30.0 # the driver
    highlights: 0.2 # sets the share of holes; fitted to YCB-M's report of many, which gives no figure
    shadows: 0.035 # estimated: about the confidence threshold, so that a white board leaves others depth
  lateral_noise_px: 0 # nothing is published
  smoothing: {sharpness: 10000} # the driver turns a spatial filter on; estimated, to reach 0.2 m
  confidence: {min_amplitude: 2048} # the driver
  # A test for outliers, in metres; estimated.
  edge_filter: {nearer: 0, farther: 0, either: 0.1, scale: [[1.0, 1.0], [6.6, 5.0]]}
  cut_off: [0.3, 13.3] # m; the first is estimated, and the second is the recalled span
