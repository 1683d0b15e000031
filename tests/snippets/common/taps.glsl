const int taps = 2 * RADIUS + 1;
