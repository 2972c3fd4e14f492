-- For `reduce --script`: the test alone decides what is interesting.
return { test = function(candidate)
    for node in candidate:nodes() do
        if node.op == "sum" then
            return true
        end
    end
    return false
end }
