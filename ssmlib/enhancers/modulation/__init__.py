"""The modulation-domain Kalman filter of Dionelis and Brookes."""
