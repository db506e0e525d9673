from moved import forward

forward("decisions", globals())
