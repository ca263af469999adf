note() { echo "$1" >> ran; }
