def solution(x, weight):
    groups = x.view(5, 3, 2, 16).transpose(1, 2)
    projected = groups @ weight
    return projected.reshape(5, 6, 8)
