function [dlnet, fcParams] = importNetwork(file, name)
%IMPORTNETWORK Rebuild a dlnetwork, and its head if it has one, from what nanni_port saved.
%   [DLNET, FCPARAMS] = importNetwork(FILE) reads what either of these wrote in Python:
%       nanni_port.matlab.save(FILE, dlnet=dlnet, fcParams=fcParams)
%       nanni_port.io.networks.save_network(FILE, dlnet, fcParams)
%   importNetwork(FILE, NAME) reads the network that was saved under another name.
%
%   This script is tested under GNU Octave with stand-ins. It has never run under MATLAB.

if nargin < 2
    name = 'dlnet';
end
variables = load(file);
saved = variables;
if isfield(variables, name)
    saved = variables.(name);
end

layers = [];
for i = 1:numel(saved.calls)
    call = saved.calls{i};
    assert(~isempty(regexp(call{1}, '^[a-z]\w*Layer$', 'once')), '%s is not a layer.', call{1});
    if ~any(strcmp(call{1}, {'classificationLayer', 'regressionLayer'}))  % a dlnetwork has neither
        layers = [layers; feval(call{:})]; %#ok<AGROW>
    end
end
dlnet = dlnetwork(layerGraph(layers));
for i = 1:numel(saved.learnables)
    dlnet.Learnables.Value{i} = dlarray(single(saved.learnables{i}));
end
fcParams = [];
if isfield(variables, 'fcParams')
    fcParams = structfun(@(x) dlarray(x), variables.fcParams, 'UniformOutput', false);
end
end
