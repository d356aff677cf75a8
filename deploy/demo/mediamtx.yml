# RTSP over TCP, and nothing else.
rtspAddress: :8554
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false

paths:
  junction: {}
  # To relay a real camera, which then serves only one viewer:
  # door:
  #   source: rtsp://viewer:password@10.0.0.7/stream1
