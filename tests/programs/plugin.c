int triple(int n) {
    int result = 3 * n;
    return result;  // mark: triple
}
